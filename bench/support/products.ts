export const categories = Array.from({ length: 5 }, (_, i) => ({ id: String(i), name: `Category ${i}` }));

export const products = Array.from({ length: 20 }, (_, i) => ({
  id: String(i + 1),
  name: `Product ${i + 1}`,
  description: `What there is to say about product ${i + 1}, in one sentence of ordinary length.`,
  price: 9.5 + i,
  stock: 100 - i,
  categoryId: i % categories.length,
}));
