"""The window. `models.app_state.AppState` owns all state. Panels display and change it, independently of each other."""
