"""From examples to a calibrated network."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from msgspec.structs import replace

from sentiq_classifier.config import MULTILINGUAL, REFERENCE_MLP, MlpConfig, ModelConfig
from sentiq_classifier.models.network import Network
from sentiq_classifier.models.transformer import Transformer
from sentiq_classifier.text.tokenizer import Tokenizer
from sentiq_trainer.settings import Settings
from sentiq_trainer.training.adaptation.mlp import adapt_mlp, extended_mlp, scale_logits
from sentiq_trainer.training.adaptation.sample import draw_sample
from sentiq_trainer.training.adaptation.transformer import adapt_transformer, blend_in_mlp, skip_margin
from sentiq_trainer.training.calibration import Calibration, calibrate, calibrate_for_macro_f1
from sentiq_trainer.training.examples import Examples
from sentiq_trainer.training.loop import Epoch, TrainingLoop
from sentiq_trainer.training.processes import ProcessGroup
from sentiq_trainer.training.recipe import Recipe
from sentiq_trainer.training.recipes.encoder import encoder_recipe
from sentiq_trainer.training.recipes.mlp import (
    continued_mlp_recipe,
    mlp_config,
    mlp_recipe,
    reference_mlp_recipe,
    scaled_mlp_recipe,
)
from sentiq_trainer.training.recipes.ngram_counts import choose_ngrams
from sentiq_trainer.training.recipes.transformer import (
    continued_transformer_recipe,
    init_transformer,
    reference_transformer_recipe,
    transformer_recipe,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FittedModel:
    network: Network[Any]
    config: ModelConfig
    history: list[Epoch]
    held_out_logits: torch.Tensor  # of the calibration rows, before the config's temperature and bias
    mlp: "FittedModel | None" = None  # the MLP inside the default Transformer


def fit(
    examples: Examples, settings: Settings, processes: ProcessGroup, checkpoints: Path | None = None
) -> FittedModel:
    torch.manual_seed(settings.seed)
    if examples.base:
        return _fit_from_base(examples, settings, processes, checkpoints)
    mlp = None
    match settings.arch, settings.preset:
        case "encoder", _:
            Tokenizer(examples.language)  # refuses an unknown --language now, not after hours of training
            recipe = encoder_recipe(examples, settings, processes)
        case "mlp", "reference":
            recipe = reference_mlp_recipe(examples, settings, processes)
        case "mlp", _:
            recipe = mlp_recipe(examples, settings, processes)
        case _, "reference":
            recipe = reference_transformer_recipe(examples, settings, processes)
        case _:
            model, own_mlp, counts = init_transformer(examples, settings)
            # The user's epochs, batch size and learning rate are meant for the Transformer.
            recipe = scaled_mlp_recipe(own_mlp, counts, examples, Settings(), processes)
            mlp = _train_and_calibrate(recipe, examples, settings, processes, checkpoints)
            recipe = transformer_recipe(model, counts, examples, settings, processes)
    return _train_and_calibrate(recipe, examples, settings, processes, checkpoints, mlp)


def fit_baseline_mlp(fitted: FittedModel, examples: Examples, settings: Settings) -> FittedModel:
    """A default MLP on the same rows, for the report to compare with. It is trained only if `fitted` has none."""
    if isinstance(fitted.config.network, MlpConfig) and settings.preset == "default":
        return fitted
    if fitted.mlp:
        return fitted.mlp
    log.info("The report compares the model with an MLP, which is trained next on the same rows.")
    return fit(examples, Settings("mlp", seed=settings.seed), ProcessGroup())


def _train_and_calibrate(
    recipe: Recipe,
    examples: Examples,
    settings: Settings,
    processes: ProcessGroup,
    checkpoints: Path | None,
    mlp: FittedModel | None = None,
) -> FittedModel:
    """`mlp` is the already trained MLP inside a Transformer, whose logits are blended in."""
    history, logits = _train(recipe, examples, settings, processes, checkpoints)
    language = settings.language if settings.arch == "encoder" else examples.language  # it has its own tokeniser
    config = ModelConfig(labels=examples.corpus.labels, language=language, network=recipe.config)
    if recipe.config != REFERENCE_MLP:  # that design applies its thresholds to the uncalibrated output
        scales, bias, _ = _calibrate([logits, mlp.held_out_logits] if mlp else [logits], examples, recipe.reference)
        config = replace(config, temperature=1 / scales[0], bias=tuple(bias))
        if mlp and isinstance(recipe.network, Transformer):
            recipe.network.blend[1] = scales[1] / scales[0]
    return FittedModel(recipe.network, config, history, logits, mlp)


def _fit_from_base(
    examples: Examples, settings: Settings, processes: ProcessGroup, checkpoints: Path | None
) -> FittedModel:
    """Regression adapts the base to the classes. If there are validation rows, training then goes on in epochs."""
    base, labels, in_epochs = examples.base, examples.corpus.labels, not examples.cross_validated
    assert base
    sample, history = draw_sample(examples, settings.seed, processes.device), list[Epoch]()
    unreadable_label = base.config.unreadable_label if base.config.unreadable_label in labels else None
    make_config = partial(ModelConfig, labels=labels, language=MULTILINGUAL, unreadable_label=unreadable_label)

    log.info(f"Adapting the mlp on {processes.device}.")
    keys = choose_ngrams(examples, base.mlp.tokenizer, mlp_config(examples).ngrams, least=2)
    mlp = extended_mlp(base, keys, labels)
    mlp_logits = adapt_mlp(mlp, base, sample, with_ngrams=not in_epochs)
    if in_epochs:
        # With a Transformer, the user's epochs, batch size and learning rate are meant for that.
        recipe = continued_mlp_recipe(mlp, examples, settings if settings.arch == "mlp" else Settings(), processes)
        history, mlp_logits = _train(recipe, examples, settings, processes, checkpoints)
    # The calibration goes into the weights, because a Transformer answers some texts with its MLP's logits alone.
    (scale,), bias, _ = _calibrate([mlp_logits], examples)
    scale_logits(mlp, scale, torch.tensor(bias))
    mlp_logits = mlp_logits * scale + torch.tensor(bias)
    fitted_mlp = FittedModel(mlp, make_config(network=mlp.config), history, mlp_logits)
    if settings.arch == "mlp":
        return fitted_mlp

    log.info(f"Adapting the transformer on {processes.device}.")
    model, logits = adapt_transformer(mlp, base, sample, settings.max_tokens)
    if in_epochs:
        recipe = continued_transformer_recipe(model, examples, settings, processes)
        history, logits = _train(recipe, examples, settings, processes, checkpoints)
    logits = blend_in_mlp(model, _calibrate([logits, mlp_logits], examples), logits, mlp_logits)
    model.config = replace(model.config, skip_margin=skip_margin(base, sample, mlp_logits))
    return FittedModel(model, make_config(network=model.config), history, logits, fitted_mlp)


def _train(
    recipe: Recipe, examples: Examples, settings: Settings, processes: ProcessGroup, checkpoints: Path | None
) -> tuple[list[Epoch], torch.Tensor]:
    """Returns the epochs, and the best one's logits for the validation rows."""
    name, loop = recipe.config.__struct_config__.tag, TrainingLoop(recipe, examples, processes, settings.seed)
    log.info(
        f"Training the {name} on {processes.device}"
        + (f", in {processes.size} processes." if processes.size > 1 else ".")
    )
    return loop.fit(checkpoints / f"{name}.checkpoint" if checkpoints else None), loop.validation_logits


def _calibrate(logits: list[torch.Tensor], examples: Examples, reference: bool = False) -> Calibration:
    rows = examples.calibration_rows
    truth, weights = torch.from_numpy(examples.corpus.classes[rows]), torch.from_numpy(examples.trusted_weights(rows))
    return (calibrate if reference else calibrate_for_macro_f1)(torch.stack(logits), truth, weights)
