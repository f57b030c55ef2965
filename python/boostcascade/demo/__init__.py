"""The photo that ships with the package. `CREDIT.txt` says where it is from."""

from pathlib import Path

PHOTO = Path(__file__).with_name("astronaut.jpg")
CREDIT = "Eileen Collins, photographed by NASA (public domain)"
