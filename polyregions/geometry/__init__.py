"""From planes, cells or sampled labels to shared vertices and labelled edges. Knows nothing of models."""
