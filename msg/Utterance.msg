# One person's separated speech, sent as soon as they pause.

std_msgs/Header header         # the end of the speech, and the room's frame
builtin_interfaces/Time start  # the start of the speech, on the audio's clock
int32 id                       # as in SpeakerPose
string name                    # as in SpeakerPose
string voice_id                # as in SpeakerPose
geometry_msgs/Point position   # metres, as in SpeakerPose
float64 range                  # metres; NaN if unknown
float64 facing_probability     # 0 to 1, that the speaker faced the robot; NaN if unknown
Audio audio                    # mono, with a margin before `start` and after the end
