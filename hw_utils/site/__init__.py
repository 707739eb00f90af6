"""The course as a static website, built from the stored notebooks."""
