"""How good a model is: metrics, the verdict, comparisons and the report."""
