<?xml version="1.0" encoding="UTF-8"?>
<documento fecha_actualizacion="20300402080000">
  <metadatos>
    <identificador>BOE-A-2030-140</identificador>
    <titulo>Corrección de errores del Real Decreto 184/2030, de 12 de marzo, por el que se indulta a doña Ana Vega Soto.</titulo>
    <diario codigo="BOE">Boletín Oficial del Estado</diario>
    <seccion>3</seccion>
    <departamento>Ministerio de Justicia</departamento>
    <rango>Corrección (errores o erratas)</rango>
    <fecha_publicacion>20300402</fecha_publicacion>
  </metadatos>
  <analisis/>
  <texto>
    <p class="parrafo">En el primer párrafo, donde dice «4 de junio», debe decir «14 de junio».</p>
  </texto>
</documento>
