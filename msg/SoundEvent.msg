# A sound that was not speech and has ended.

std_msgs/Header header         # the end of the sound, and the room's frame
builtin_interfaces/Time start  # on the audio's clock
float64 azimuth                # radians, about z of the header's frame
float64 elevation              # radians above that frame's xy plane; NaN if unknown
float64 level_db               # dB of full scale
