"""The steps that `inspect`, `coverage`, `submit` and `status` share."""
