"""Training a detector from annotated photos."""

from boostcascade.training.api import train
from boostcascade.training.options import METHODS, Options
from boostcascade.training.summary import summarise

__all__ = ["METHODS", "Options", "summarise", "train"]
