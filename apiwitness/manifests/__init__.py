"""What a project declares about itself."""
