"""All that runs offline, on recordings and captures."""
