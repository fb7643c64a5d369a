"""Networks, costs, pre-training and fine-tuning."""
