"""Pretrained speech encoders as front ends. Importing transformers is put off until one runs."""
