"""Computing on tables of any size. Every pass goes block by block, so no array of full length is held in memory."""
