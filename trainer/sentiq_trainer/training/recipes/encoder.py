"""How a pretrained encoder is set up for fine-tuning."""

import torch

from sentiq_classifier.backends.bf16 import has_fast_bf16
from sentiq_classifier.config import EncoderConfig
from sentiq_classifier.models.encoder import Encoder
from sentiq_trainer.settings import Settings
from sentiq_trainer.training.examples import Examples
from sentiq_trainer.training.processes import ProcessGroup
from sentiq_trainer.training.recipe import Recipe, epochs_for, warm_up_then_decay


def encoder_recipe(examples: Examples, settings: Settings, processes: ProcessGroup) -> Recipe:
    model = Encoder(settings.base_name, settings.max_tokens, examples.corpus.labels).to(processes.device)
    if settings.freeze is not None:
        model.freeze(settings.freeze)
    trained = [value for value in model.parameters() if value.requires_grad]
    epochs = settings.epochs or epochs_for(len(examples.split.train), 1, 3, 40_000)
    return Recipe(
        model,
        EncoderConfig(),  # --max-tokens applies only to training, so it is not saved
        torch.optim.AdamW(trained, settings.learning_rate or (5e-5 if settings.freeze else 2e-5), fused=True),
        epochs,
        settings.batch_size or 16,
        lambda rows, _: model.encode(examples.corpus.texts[rows]),
        examples.targets,
        warm_up_then_decay,
        micro_batch_size=16 if processes.device.type == "cpu" else 256,
        clip=1.0,
        group_by_length=True,
        cpu_bf16=has_fast_bf16(),
        dropout=epochs > 1,  # one epoch cannot overfit, and dropout turns off the CPU's fused attention
    )
