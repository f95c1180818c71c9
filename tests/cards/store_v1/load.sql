COPY scorecard_bins FROM 'store_v1/scorecard_bins.csv' (FORMAT 'csv', allow_quoted_nulls false, quote '"', delimiter ',', header 1);
COPY scorecard_cards FROM 'store_v1/scorecard_cards.csv' (FORMAT 'csv', allow_quoted_nulls false, force_not_null ('name', 'version'), quote '"', delimiter ',', header 1);
