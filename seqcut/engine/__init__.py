"""Tables of any size. Every pass goes block by block, so that no array of full length is held in memory."""
