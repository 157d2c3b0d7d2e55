# The hierarchy of SVMs of Sahbi and Geman (2006). models/face-paper.md lists what differs from the paper.
name: face-paper
method: paper
seed: 1

faces: orl               # only their eyes need labels
backgrounds: backgrounds
hold_out: 0.2            # of the backgrounds: these set τ and measure the cost

# Eyes 10 to 20 pixels apart, with their midpoint anywhere in a 16×16 block.
eye_distance: 10
tilt: [-20, 20]
levels: [[position], [position], [position], [tilt], [scale]]

cell: 2                  # pixels to a Haar coefficient; the paper has 4
details: true            # drop the coarsest coefficients

variants: 240            # of each face; each cell gets every one in a random pose
variation:
  mirror: true
  light: 0.25            # of the log of the brightness: overall, from one side, and in patches
  turn: 0.2              # of the head, in radians
  warp: 0.05             # in eye distances
  blend: 0.5             # the share of another face that is added or taken away
path_dependent: 50000    # windows of background that pass a node's ancestors

f_network:
  faces: 8000            # of those variants
  background: 50000      # the fixed sample
  widths: [4, 8]         # tried by cross-validation, in units of 1 / the mean squared distance
  penalty: 10            # C
  batch: 2500            # examples that join an SVM's working set in each round
  rounds: 3

g_network:
  psi: [0.1, 0.55]       # Ψ and μ give the number of vectors at each level
  false_alarms: 0.01     # μ
  losses: [0.03, 0.12, 0.18, 0.16, 0.05, 0.005]  # ε: the share of its training faces that a node of each level loses
  steps: 20000           # of refinement

psi_search:              # for `streamdet-train reproduce`
  psi1: [0.0125, 0.2]
  psi2: [0.1, 1.0]
  grid: 10
  sizes: [2, 4, 8, 28, 94]  # it measures the nearest of these
  blocks: 20000          # of held-out background, on which rates and costs are measured

blocks_per_false_alarm: 6011  # sets τ; the paper's rate at 112 false alarms
