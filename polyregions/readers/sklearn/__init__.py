"""scikit-learn's estimators and pipelines, and those of other libraries that follow its interface."""
