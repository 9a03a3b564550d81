"""Learning from reviews and grades: fine-tuning datasets, LoRA adapters, and style advice.

Searching over KOBO's own settings belongs in `tuning`.
"""
