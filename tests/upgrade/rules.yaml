table: shop.dws_order
rules:
  - {name: no doubles, kind: duplicates, columns: [who], count: {max: 0}, blocking: true}
