# Two ids proved to be one person. The old id is not used again.

std_msgs/Header header  # the time of the audio, and the room's frame
int32 old_id
string old_voice_id     # as in SpeakerPose
int32 id                # the id that remains
string voice_id         # as in SpeakerPose
