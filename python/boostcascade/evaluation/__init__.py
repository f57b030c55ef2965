"""Score a detector on annotated photos, and show where it fails."""

from boostcascade.evaluation.curve_picture import save_curve
from boostcascade.evaluation.matching import match
from boostcascade.evaluation.mistake_folder import save_mistakes
from boostcascade.evaluation.results import Evaluation, Mistake
from boostcascade.evaluation.scoring import evaluate
from boostcascade.evaluation.sheets import save_sheets

__all__ = ["Evaluation", "Mistake", "evaluate", "match", "save_curve", "save_mistakes", "save_sheets"]
