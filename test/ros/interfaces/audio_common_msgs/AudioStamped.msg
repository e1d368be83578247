# The fields of mgonzs13's type. Its nested types have other names here, to fit in one package.
std_msgs/Header header
PortAudio audio
