# The position of every tracked speaker, speaking or not.

int32 NO_ONE=-1

std_msgs/Header header  # the time of the audio, and the room's frame
SpeakerPose[] speakers
int32 active_id         # the id of the main talker, or NO_ONE
int32 gaze_id           # the id that `look_at` follows, or NO_ONE

string fixed_frame            # the frame of the head's position, such as odom; empty if there is none
geometry_msgs/Pose room_pose  # of the header's frame in `fixed_frame`, in metres
