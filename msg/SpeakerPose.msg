# One speaker in three dimensions, in the enclosing header's frame: level, with the head at its origin.

int32 id         # as in Speaker
string name      # the enrolled name, the seat's name, or one made from the id
string voice_id  # the ROS4HRI id; never reused while the node runs
bool enrolled    # true if `name` comes from the speaker database

geometry_msgs/Point position    # metres; at the `distance_m` parameter while `range` is unknown
float64[9] position_covariance  # square metres, row major; wide along the ray while `range` is unknown

float64 azimuth        # radians, about z, positive to the left
float64 azimuth_std    # radians
float64 elevation      # radians above the xy plane; NaN if unknown
float64 elevation_std  # radians; NaN if unknown
float64 range          # metres in a straight line from the head; NaN until there is parallax
float64 range_std      # metres; NaN if unknown
bool ambiguous         # true until motion has told front from back

float64 speaking_probability  # 0 to 1
float64 facing_probability    # 0 to 1, that the speaker faces the robot; NaN if unknown
