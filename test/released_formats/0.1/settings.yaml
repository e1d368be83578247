version: 1
method: paper-ii
particles: 500
seed: 3
stream:
  pose_wait_s: 0.5
paper:
  stay: 0.99
