"""XGBoost, LightGBM and CatBoost, as estimators and as native boosters. None is ever imported here."""
