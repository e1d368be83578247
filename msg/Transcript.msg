# The text of one Utterance. The fields before `text` are that message's.

std_msgs/Header header         # the end of the speech, and the room's frame
builtin_interfaces/Time start  # the start of the speech, on the audio's clock
int32 id
string name
string voice_id
geometry_msgs/Point position   # metres
float64 range                  # metres; NaN if unknown
float64 facing_probability     # 0 to 1; NaN if unknown

string text
string language                # Whisper's code, such as "en"
