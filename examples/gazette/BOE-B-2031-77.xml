<?xml version="1.0" encoding="UTF-8"?>
<documento fecha_actualizacion="20310322080000">
  <metadatos>
    <identificador>BOE-B-2031-77</identificador>
    <titulo>Anuncio de formalización de contratos del Ministerio de Faros y Caminos. Objeto: pintura de dos faros.</titulo>
    <diario codigo="BOE">Boletín Oficial del Estado</diario>
    <seccion>5</seccion>
    <subseccion>A</subseccion>
    <departamento>Ministerio de Faros y Caminos</departamento>
    <fecha_publicacion>20310322</fecha_publicacion>
  </metadatos>
  <analisis>
    <modalidad>Formalización contrato</modalidad>
    <tipo>Obras</tipo>
    <procedimiento>Abierto</procedimiento>
  </analisis>
  <texto>
    <dl>
      <dt>1. Adjudicatario:</dt>
      <dd>Brochas Roca &amp; Luna, S.L.</dd>
      <dt>2. Valor de la oferta seleccionada (lote 1):</dt>
      <dd>48.200,50 euros.</dd>
      <dt>3. Valor de la oferta seleccionada (lote 2):</dt>
      <dd>1.799,50 euros.</dd>
    </dl>
  </texto>
</documento>
