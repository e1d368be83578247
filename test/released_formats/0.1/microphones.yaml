version: 1
positions_m:
- [0.02285, 0.02285, 0.0]
- [-0.02285, 0.02285, 0.0]
- [-0.02285, -0.02285, 0.0]
- [0.02285, -0.02285, 0.0]
channels: [4, 3, 2, 1]
inverted: [2]
motion_sign: 1
audio_offset_s: 0.0
