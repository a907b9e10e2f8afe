"""What all the apps share: model fields, forms, template tags, background work and the command base."""
