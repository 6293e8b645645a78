# The defaults of format 1, which format1.py reads. They never change.
general: {out: null, seed: 0, split_seed: 0, delta: 0.05, scope: unseen, method: pac_bayes,
  theorem: catoni, tuples: class, b: 2, rho: shares, transfer: false, pool_size: null,
  loss: logistic, k: null, temperature: 0.125, dependence.T: null, dependence.layout: disjoint,
  data.name: digits, data.root: null, data.path: null, data.test_path: null, data.test_share: 0.0,
  data.label: null, data.group: null, data.columns: [], data.drop: [], data.size: 32,
  model.name: mlp, model.hidden: [256, 256], model.dim: 64, model.norm_bound: 1.0,
  model.prototypes: false, model.standardise: true, model._target_: null, model.arguments: {},
  model.weights: null, model.freeze: [], augment.noise: 0.0, augment.offset: 0.0,
  augment.shift: 0, augment.flip: false, augment.crop: 0.0, augment.colour: 0.0, augment.mask: 0.0,
  prior.optimizer: adam, prior.lr: 0.003, prior.schedule: linear, prior.steps: 1000,
  prior.epochs: null, prior.batch: 192, prior.name: learned, prior.unlabelled: null,
  prior.share: 0.5, prior.validation: 0.2, prior.refit: true, prior.patience: 5, prior.weight_decay: 0.05,
  prior.variance: calibrated, prior.jitter: 0.02, prior.log_std: -4.0, posterior.optimizer: sgd,
  posterior.lr: 0.001, posterior.schedule: linear, posterior.steps: 1000, posterior.epochs: null,
  posterior.batch: 384, posterior.objective: bound, posterior.lambda_m: 10000.0, posterior.layers: head,
  posterior.batches: in_batch, posterior.validation: 0.0, posterior.stop_by: null,
  posterior.patience: 20, monte_carlo.draws: 10000, monte_carlo.tuples_per_draw: 16,
  monte_carlo.tuples: 1000000, monte_carlo.test_draws: 10, compute.precision: float32,
  compute.cpu_devices: null, compute.distributed: false, compute.coordinator: null,
  compute.processes: null, compute.process_id: null}
models:
  mlp: {augment.noise: 0.3}
  cnn: {model.hidden: [96, 128, 128, 256], model.dim: 128, augment.shift: 2, prior.optimizer: muon,
    prior.lr: 0.05}
  paper_mlp: {model.norm_bound: null, temperature: 1.0, prior.lr: 0.001, model.hidden: [50], model.dim: 50}
  paper_cnn: {model.norm_bound: null, temperature: 1.0, prior.lr: 0.001, model.hidden: [64, 64],
    model.dim: 100}
  identity: {model.norm_bound: null, model.standardise: false, prior.share: 0.2, prior.steps: 0,
    posterior.layers: all}
  custom: {prior.lr: 0.001, prior.weight_decay: 0.0, posterior.layers: all}
row_views: {augment.noise: 0.3, augment.mask: 0.3}
image_views: {augment.noise: 0.0, augment.shift: 0, augment.flip: true, augment.crop: 0.7, augment.colour: 0.4,
  temperature: 0.2}
data:
  digits mlp class: {augment.noise: 0.6}
  auslan mlp class: {augment.noise: 0.0, augment.offset: 1.7, prior.batch: 384}
  auslan mlp sequence: {augment.noise: 0.0}
  cifar100 cnn class: {model.prototypes: true, augment.flip: true, prior.share: 0.75, prior.validation: 0.04,
    prior.refit: false, prior.steps: 4000}
  cifar100 cnn augmentation: {prior.share: 0.75, prior.validation: 0.02, prior.refit: false, prior.steps: 2500}
priors:
  given: {prior.share: 0.2, prior.validation: 0.5, prior.steps: 0}
  random: {prior.share: 0.2, prior.variance: grid, posterior.layers: all, posterior.optimizer: adam,
    posterior.lr: 0.03, posterior.steps: 3000, theorem: kl}
  autoencoder: {augment.offset: 0.0, model.prototypes: false, prior.share: 0.3, prior.validation: 0.5}
  pretext: {augment.offset: 0.0, model.prototypes: false, prior.share: 0.3, prior.validation: 0.5}
paper_objective: {posterior.optimizer: adam, posterior.lr: 0.001}
baseline: {posterior.layers: all, posterior.optimizer: adam, posterior.lr: 0.001, posterior.steps: 3000,
  model.prototypes: false}
costly_draws: {monte_carlo.draws: 7500, monte_carlo.tuples_per_draw: 2, monte_carlo.test_draws: 2,
  posterior.batch: 192}
