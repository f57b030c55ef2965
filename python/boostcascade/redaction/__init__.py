"""Covering faces, or what any model finds, in photos and video."""

from boostcascade.redaction.covering import STYLES
from boostcascade.redaction.redactor import Redactor, Report

__all__ = ["STYLES", "Redactor", "Report"]
