from pathlib import Path

CASES = Path(__file__).with_name("cases")  # drawn for this project, and saved by other programs than ours
