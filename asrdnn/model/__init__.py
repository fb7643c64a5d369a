"""A trained model's folder, its graphs, and the ready models."""
