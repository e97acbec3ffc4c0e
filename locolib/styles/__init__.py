"""Few-shot locomotion styles (Mason et al. 2018), on a phase-functioned network (Holden et al. 2017)."""
