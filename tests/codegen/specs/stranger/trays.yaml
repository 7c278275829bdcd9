version: 2
family: {name: tray, enum: Tray, ids_only: true}
schemes:
  shelf: {reserved: [0]}
ops:
  tin: {ids: {shelf: 2}, summary: A deep one.}
  sheet: {ids: {shelf: 1}}
