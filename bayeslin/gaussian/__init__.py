"""The accelerator: closed forms and fast samplers for a model that has a Gaussian system."""
