# The hierarchy of SVMs as Sahbi and Geman (2006) built it. models/face-paper.md lists what differs.
name: face-paper
method: paper
seed: 1

faces: orl               # only their eyes need labels
backgrounds: backgrounds
hold_out: 0.2            # of the backgrounds: these choose Ψ and τ

# Eyes 10 to 20 pixels apart, with their midpoint anywhere in a 16×16 block.
eye_distance: 10
tilt: [-20, 20]
levels: [[position], [position], [position], [tilt], [scale]]

f_network:
  poses: 20              # for each face, in each cell
  background: 50000      # the fixed sample
  pool: 300000           # blocks searched for path-dependent background
  widths: [1, 2, 4, 8, 16]  # tried by cross-validation, in units of 1 / the mean squared distance
  penalty: 10            # C
  batch: 3000            # examples that join an SVM's working set in each round
  rounds: 5

g_network:
  loss: 0.01             # ε: the share of the faces that f accepts which g may lose
  false_alarms: 0.01     # μ
  psi1: [0.0125, 0.2]
  psi2: [0.1, 1.0]
  grid: 10
  sizes: [2, 4, 8, 14, 22, 36, 60, 100, 160, 256]  # the search over Ψ measures the nearest of these
  blocks: 3000           # of held-out background, on which it measures

blocks_per_false_alarm: 6011  # sets τ; the paper's rate at 112 false alarms
