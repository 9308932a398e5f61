"""The active appearance model: synthesis, its match with the picture, and each person's templates."""
