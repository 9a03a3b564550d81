"""Fine-tuning: datasets made from reviews, and the LoRA adapters trained on them."""
