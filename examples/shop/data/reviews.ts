import type { Sql } from './database';

export interface Review {
  id: number;
  productId: number;
  author: string;
  rating: number;
  body: string;
}

const COLUMNS = 'id, product_id AS "productId", author, rating, body';

/** The 20 newest reviews of each product. */
export async function listReviews(sql: Sql, productIds: readonly number[]): Promise<Review[]> {
  const { rows } = await sql.query<Review>(
    `SELECT ${COLUMNS}
     FROM (SELECT *, row_number() OVER (PARTITION BY product_id ORDER BY id DESC) AS position
           FROM reviews WHERE product_id = ANY($1)) AS ranked
     WHERE position <= 20 ORDER BY id DESC`,
    [productIds],
  );
  return rows;
}

/** Gives undefined if the product does not exist. */
export async function insertReview(sql: Sql, review: Omit<Review, 'id'>): Promise<Review | undefined> {
  const { rows } = await sql.query<Review>(
    `INSERT INTO reviews (product_id, author, rating, body)
     SELECT id, $2, $3, $4 FROM products WHERE id = $1 FOR KEY SHARE
     RETURNING ${COLUMNS}`,
    [review.productId, review.author, review.rating, review.body],
  );
  return rows[0];
}
