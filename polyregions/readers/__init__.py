"""From users' models to neutral forms, and the check of each form against its model. Knows nothing of polygons."""
