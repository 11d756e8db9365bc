"""What every service needs: settings, errors, plugins, serving, stored media and video reading."""
