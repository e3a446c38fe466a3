"""The frozen SDXL backbone: encoders, autoencoder, UNet and sampling."""
