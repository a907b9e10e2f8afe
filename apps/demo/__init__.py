"""The example shop that `tierline demo` builds and serves."""
