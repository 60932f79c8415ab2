"""The only layer that knows which database it talks to, or imports SQLAlchemy or Alembic."""
