"""The steps that change the table. They follow the options and the settings, and guess nothing."""
