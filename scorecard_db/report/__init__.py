"""What people read: the card as text, tables, charts, the HTML report and the workbook."""
