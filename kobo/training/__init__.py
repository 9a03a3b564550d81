"""Learning from reviews: fine-tuning datasets, the LoRA adapters trained on them, and style advice.

Searching over KOBO's own settings belongs in `tuning`.
"""
