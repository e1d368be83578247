# A person has started to talk while the robot talks.

std_msgs/Header header         # the time of detection on the audio's clock, and the room's frame
builtin_interfaces/Time start  # the onset of the person's speech
int32 id                       # as in SpeakerPose
string name                    # as in SpeakerPose
string voice_id                # as in SpeakerPose
float64 azimuth                # radians, about z of the header's frame
